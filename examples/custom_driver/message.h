#pragma once

#include <lt/driver.h>
#include <stdio.h>

/// For `return fail(...)`.
static inline lt_result fail(lt_message* why, lt_result result, const char* text) {
  snprintf(why->text, sizeof why->text, "%s", text);
  return result;
}
