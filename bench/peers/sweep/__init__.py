"""The cases of bench/neighbours. Each is an expression, which both lt and PyTorch interpret."""
