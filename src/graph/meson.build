subdir('vm')
