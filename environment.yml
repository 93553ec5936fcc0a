# The build dependencies. ./dev creates this environment in .dev/env when the system lacks them.
name: pdplug
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - meson>=1.3
  - meson-python
  - nanobind>=2.5,<3
  - ninja
  - ccache
  - patchelf
  - pkg-config
  - dlpack=1.3
  - catch2>=3.5,<4
  - libhwy>=1.4,<2
  - cli11>=2.3
  - opencl-headers
  - nlohmann_json>=3.11
  - tomlplusplus>=3.3
  - onnxruntime-cpp=1.24.2=*cpu
