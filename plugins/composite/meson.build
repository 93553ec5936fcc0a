composite_sources = files(
  'movement.cpp',
  'plugin.cpp',
  'value.cpp',
)
