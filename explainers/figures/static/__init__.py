"""Figures as SVG and PNG files. Matplotlib draws them, so no browser is needed."""
