"""Evaluating models and settings on held-out ratings.

`sandbox` builds a copy of the model over the training rows of a split from `splits`, and `metrics`
measures one trial in it, which `breakdown` divides by kind of request. The commands are
`comparison` (evaluate), `tuning` (tune SETTING), `hyperparameter_search` (tune) and
`split_export` (split).
"""
