"""Results in; Plotly figures and escaped HTML out."""
