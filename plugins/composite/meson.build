composite_sources = files(
  'activation.cpp',
  'arithmetic.cpp',
  'division.cpp',
  'math.cpp',
  'movement.cpp',
  'plugin.cpp',
  'reduction.cpp',
  'softmax.cpp',
  'trigonometry.cpp',
  'value.cpp',
)
