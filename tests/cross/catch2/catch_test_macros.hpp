// Stands in for Catch2 3's header of this name.
#ifndef PDPLUG_TESTS_CROSS_CATCH2_CATCH_TEST_MACROS_HPP
#define PDPLUG_TESTS_CROSS_CATCH2_CATCH_TEST_MACROS_HPP

#include <catch2/catch.hpp>

#define STATIC_CHECK STATIC_REQUIRE

#endif
