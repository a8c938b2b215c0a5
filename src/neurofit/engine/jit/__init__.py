"""What makes the kernels fast: the compiler, vectors, matrix products and a barrier."""
