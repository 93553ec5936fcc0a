install_subdir(
  'pdplug/torch',
  exclude_directories: ['__pycache__'],
  install_dir: install_root,
  install_tag: 'python-runtime',
)
# The bridge ships as C++ source, for any PyTorch. .ci/add_bridges.py adds it compiled, for some.
install_subdir('bridge', install_dir: install_root / 'torch', install_tag: 'python-runtime')
