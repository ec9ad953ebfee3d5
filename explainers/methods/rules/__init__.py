"""What Anchors and MAIRE share: estimating, certifying and reporting the precision of a rule."""
