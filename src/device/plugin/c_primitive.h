#pragma once

#include <lt/driver.h>

#include <string>
#include <vector>

#include "ir/plan/kernel.h"

namespace lt::device {

/// The kernel of a large primitive as a plug-in sees it. The kernel must outlive this.
class CPrimitive {
 public:
  /// Whether that minor version of lt/driver.h has the primitive.
  static bool exists_for(ir::Op op, int minor);

  explicit CPrimitive(const ir::Kernel& kernel);
  CPrimitive(const CPrimitive&) = delete;
  CPrimitive& operator=(const CPrimitive&) = delete;
  ~CPrimitive() = default;

  const lt_primitive* get() const { return &primitive_; }

 private:
  struct Attribute {
    std::string name;
    std::vector<lt_number> values;
  };

  /// The values of the attributes with these names, one after the other.
  std::vector<lt_number> values_of(std::span<const std::string_view> names) const;

  std::vector<Attribute> named_;
  std::vector<lt_attribute> attributes_;
  std::vector<lt_operand> operands_;
  std::vector<lt_output> outputs_;
  std::vector<lt_number> settings_;
  lt_loop_program epilogue_;
  lt_primitive primitive_{};
};

}  // namespace lt::device
