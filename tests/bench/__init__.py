"""Times explaunch beside stock PyTorch."""
