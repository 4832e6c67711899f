"""How often intervals hold, on samples from populations whose true probabilities are known."""
