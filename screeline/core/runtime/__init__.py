"""What kernels run on: compiling, lanes, threads, seeds and memory."""
