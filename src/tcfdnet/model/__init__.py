"""TCFDNet, one file for each block of the paper. Tensors in, tensors out."""
