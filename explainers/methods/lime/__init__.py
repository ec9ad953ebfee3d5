"""LIME (Ribeiro, Singh and Guestrin 2016): a linear model, fitted around one instance."""
