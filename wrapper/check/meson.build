subdir('ops')
