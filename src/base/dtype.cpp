#include <lt/dtype.h>

#include <ostream>

namespace lt {

std::string_view to_string(DType type) { return detail::traits_of(type).name; }

std::ostream& operator<<(std::ostream& out, DType type) { return out << to_string(type); }

}  // namespace lt
