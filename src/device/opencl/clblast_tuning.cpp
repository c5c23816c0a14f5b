// The driver's own header comes first, since it chooses the version of OpenCL.
#include "device/opencl/clblast_tuning.h"

#include <clblast.h>

#include <algorithm>
#include <cmath>

namespace lt::opencl {

bool ClblastTuning::is_indirect(std::int64_t m, std::int64_t n, std::int64_t k) const {
  return static_cast<double>(m * n) * static_cast<double>(k) >= std::pow(indirect_size, 3);
}

ClblastTuning clblast_tuning(cl_device_id device, int type) {
  using Parameters = std::unordered_map<std::string, std::size_t>;
  const auto precision = type == LT_F32 ? clblast::Precision::kSingle : clblast::Precision::kDouble;
  const auto parameters_of = [&](const char* kernel) {
    Parameters all;
    check(static_cast<cl_int>(clblast::RetrieveParameters(device, kernel, precision, all)),
          "CLBlast's RetrieveParameters");
    return all;
  };
  const auto group = [](const Parameters& all, const char* width, const char* height) {
    return all.at(width) * all.at(height);
  };
  const Parameters indirect = parameters_of("Xgemm");
  return {
      .indirect_size = parameters_of("GemmRoutine").at("XGEMM_MIN_INDIRECT_SIZE"),
      .indirect_overruns = indirect.at("GEMMK") == 1 && indirect.at("MWG") != indirect.at("NWG"),
      .largest_group = std::max({
          group(indirect, "MDIMC", "NDIMC"),
          group(parameters_of("XgemmDirect"), "MDIMCD", "NDIMCD"),
          group(parameters_of("Copy"), "COPY_DIMX", "COPY_DIMY"),
          group(parameters_of("Pad"), "PAD_DIMX", "PAD_DIMY"),
          group(parameters_of("Transpose"), "TRA_DIM", "TRA_DIM"),
          group(parameters_of("Padtranspose"), "PADTRA_TILE", "PADTRA_TILE"),
      }),
  };
}

}  // namespace lt::opencl
