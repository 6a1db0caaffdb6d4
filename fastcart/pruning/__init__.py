"""Cost-complexity pruning: the nested subtrees, the folds, and the choice among them."""
