/* For -lpdplug. A wheel cannot hold a symbolic link, so this linker script stands in for one. */
INPUT(libpdplug.so.1)
