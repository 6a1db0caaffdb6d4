"""The measures of impurity that a tree can be grown by."""
