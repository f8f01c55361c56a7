"""The log-loss of two or more classes, and its quadratic model as a least-squares problem."""
