// nanobind's own library. Meson takes no source file from a Python environment inside the project.
#include <nb_combined.cpp>  // NOLINT(bugprone-suspicious-include)
