"""Speed of total variation, the generalised Lasso and transport."""
