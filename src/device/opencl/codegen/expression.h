#pragma once

// The opcodes as expressions from bits to bits. Operands are names, and may be repeated.

#include <string>

namespace lt::opencl {

/// For an opcode that neither touches memory nor reduces. `from` is the type of a.
std::string expression(int opcode, int type, int from, const std::string& a,
                       const std::string& b = {}, const std::string& c = {});

std::string identity(int reduction, int type);

/// One step of a reduction. Narrow types wrap or round.
std::string combined(int reduction, int type, const std::string& a, const std::string& b);

}  // namespace lt::opencl
