# The oneDNN that the plugins ship. ./dev installs it in .dev/env/opt/onednn, apart from the OpenMP
# build that PyTorch's packages need.
name: pdplug-onednn
channels:
  - conda-forge
  - nodefaults
dependencies:
  - onednn=3.13=threadpool*
