"""The EG3D tri-plane generator (Chan et al., CVPR 2022) in plain PyTorch."""
