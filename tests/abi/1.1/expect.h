/* The hosts' one assertion. */
#ifndef EXPECT_H
#define EXPECT_H

#include <stdio.h>
#include <stdlib.h>

#define EXPECT(...)                                                                  \
  do {                                                                               \
    if (__VA_ARGS__) break;                                                          \
    fprintf(stderr, "%s:%d: %s\nlast error: %s\n", __FILE__, __LINE__, #__VA_ARGS__, \
            PD_GetLastErrorMessage());                                               \
    exit(1);                                                                         \
  } while (0)

#endif
