#include <lt/dlpack.h>
#include <lt/eigen.h>

#include <array>

#include "io/scratch_files.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using test_files::throws;
using testing::ElementsAre;

TEST(DlPack, GoesThereAndBackInEveryTypeWithoutACopy) {
  for (const DType type : {boolean, u8, i8, i16, i32, i64, f16, bf16, f32, f64}) {
    const Tensor x = arange(0, 6).to(type).view({2, 3}).transpose(0, 1);
    const Tensor back = from_dlpack(to_dlpack(x));
    EXPECT_TRUE(matches(back, x));
    back[0][0].fill_(1);
    EXPECT_EQ(x[0][0].item<int>(), 1) << type;
  }
}

TEST(DlPack, AnExportOutlivesItsTensorAndProtectsReadOnlyMemory) {
  const float memory = 3;
  DLManagedTensor* exported = to_dlpack(from_blob(&memory, {1}));
  EXPECT_NE(exported->dl_tensor.data, &memory);
  EXPECT_EQ(*static_cast<float*>(exported->dl_tensor.data), 3);
  exported->deleter(exported);
}

TEST(DlPack, AnImportHonoursItsOffsetAndIsDeletedOnceEvenIfItIsRefused) {
  std::array<float, 3> memory = {1, 2, 3};
  std::int64_t size = 2;
  int deleted = 0;
  DLManagedTensor managed{{memory.data(), {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &size, nullptr, 4},
                          &deleted,
                          [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
  EXPECT_THAT(values(from_dlpack(&managed)), ElementsAre(2, 3));
  EXPECT_EQ(deleted, 1);
  managed.dl_tensor.dtype = {kDLUInt, 32, 1};
  EXPECT_THAT([&] { from_dlpack(&managed); }, throws(ErrorKind::type, "32 bits"));
  managed.dl_tensor.device.device_type = kDLOpenCL;
  EXPECT_THAT([&] { from_dlpack(&managed); }, throws(ErrorKind::device));
  EXPECT_EQ(deleted, 3);
}

TEST(Eigen, MatricesBlocksAndVectorsBecomeTensors) {
  Eigen::Matrix<float, 2, 3> matrix{{1, 2, 3}, {4, 5, 6}};
  EXPECT_THAT(values(from_eigen(matrix)), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_EQ(from_eigen(matrix.row(1)).shape(), Shape{3});
  from_eigen(matrix.row(1)).mul_(2);
  from_eigen(matrix.block(0, 1, 1, 2)).fill_(0);
  EXPECT_THAT(values(from_eigen(matrix.transpose())), ElementsAre(1, 8, 0, 10, 0, 12));
  EXPECT_THAT([&] { from_eigen(std::as_const(matrix)).fill_(0); },
              throws(ErrorKind::argument, "read-only"));
  const Tensor adopted = from_eigen(Eigen::VectorXd(Eigen::VectorXd::Constant(2, 7)));
  EXPECT_THAT(values(adopted), ElementsAre(7, 7));
}

TEST(Eigen, TensorsBecomeMaps) {
  const Tensor x = floats({1, 2, 3, 4, 5, 6}).view({2, 3});
  EigenMap<float> map = to_eigen<float>(x.transpose(0, 1));
  EXPECT_EQ(map(2, 0), 3);
  map = Eigen::MatrixXf::Identity(3, 2);
  EXPECT_THAT(values(x), ElementsAre(1, 0, 0, 0, 1, 0));
  const EigenMap<const float> column = to_eigen<const float>(x[1] + 1);
  EXPECT_EQ(column.rows(), 3);
  EXPECT_EQ(column.sum(), 4);
  EXPECT_THAT([&] { to_eigen<double>(x); }, throws(ErrorKind::type, "f32[2, 3]"));
  EXPECT_THAT([&] { to_eigen<float>(x[0][0]); }, throws(ErrorKind::shape));
}

}  // namespace
}  // namespace lt::test
