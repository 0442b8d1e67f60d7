"""What every layer may use: errors, results, arguments, arrays, kernels and the operating system."""
