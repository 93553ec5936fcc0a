install_subdir(
  'pdplug/torch',
  exclude_directories: ['__pycache__'],
  install_dir: install_root,
  install_tag: 'python-runtime',
)
# The bridge ships as C++ source, and is compiled where PyTorch is.
install_subdir('bridge', install_dir: install_root / 'torch', install_tag: 'python-runtime')
