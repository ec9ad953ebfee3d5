"""The panels of the Theory page, one for each method."""
