#pragma once

// Source text for the opcodes of a loop program. Operands and results are bit patterns, as types.h
// describes. An operand must be a name, since the text may repeat it.

#include <string>

namespace lt::gpu {

/// Returns the expression for an opcode that neither touches memory nor reduces. `from` is the type
/// of `a`.
std::string expression(int opcode, int type, int from, const std::string& a,
                       const std::string& b = {}, const std::string& c = {});

std::string identity(int reduction, int type);

/// One step of a reduction. Narrow types wrap or round.
std::string combined(int reduction, int type, const std::string& a, const std::string& b);

}  // namespace lt::gpu
