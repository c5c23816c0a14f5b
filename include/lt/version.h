#pragma once

// The release that these headers belong to. CMake reads it from here.
// NOLINTBEGIN(modernize-macro-to-enum): they are for `#if`.
#define LT_VERSION_MAJOR 0
#define LT_VERSION_MINOR 1
#define LT_VERSION_PATCH 0
// NOLINTEND(modernize-macro-to-enum)
