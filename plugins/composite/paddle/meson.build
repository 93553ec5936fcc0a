paddle_composite_sources = files(
  '../value.cpp',
  'plugin.cpp',
  'sums.cpp',
)
