"""The app's pages. They lay out; the library computes and draws."""
