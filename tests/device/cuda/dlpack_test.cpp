// Memory that a tensor shares with another library on the GPU.

#include <cuda.h>
#include <dlfcn.h>
#include <lt/dlpack.h>

#include "device/gpu/support.h"

namespace lt::test {
namespace {

#define LT_SYMBOL_OF(function) #function
#define LT_CALL(function, ...)                                                                    \
  EXPECT_EQ(                                                                                      \
      reinterpret_cast<decltype(&function)>(dlsym(driver_, LT_SYMBOL_OF(function)))(__VA_ARGS__), \
      CUDA_SUCCESS)

/// Plays the other library. Its stream waits for no other, so it sees only what lt has finished.
class CudaSharing : public testing::Test {
 protected:
  void SetUp() override {
    device = tested_device();
    CUcontext context = nullptr;
    LT_CALL(cuDevicePrimaryCtxRetain, &context, 0);
    LT_CALL(cuCtxPushCurrent, context);
    LT_CALL(cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING);
  }

  void TearDown() override {
    CUcontext context = nullptr;
    LT_CALL(cuCtxPopCurrent, &context);
  }

  float* make(const std::vector<float>& elements) {
    CUdeviceptr address = 0;
    LT_CALL(cuMemAllocAsync, &address, elements.size() * 4, stream_);
    auto* data =
        reinterpret_cast<float*>(address);  // NOLINT(performance-no-int-to-ptr): CUDA's way.
    write(data, elements);
    return data;
  }

  void write(void* to, const std::vector<float>& elements) {
    LT_CALL(cuMemcpyHtoDAsync, reinterpret_cast<CUdeviceptr>(to), elements.data(),
            elements.size() * 4, stream_);
    LT_CALL(cuStreamSynchronize, stream_);
  }

  void free(void* data) {
    LT_CALL(cuMemFreeAsync, reinterpret_cast<CUdeviceptr>(data), stream_);
    LT_CALL(cuStreamSynchronize, stream_);
  }

  std::vector<float> read(const void* from, std::size_t count) {
    std::vector<float> elements(count);
    LT_CALL(cuMemcpyDtoHAsync, elements.data(), reinterpret_cast<CUdeviceptr>(from), count * 4,
            stream_);
    LT_CALL(cuStreamSynchronize, stream_);
    return elements;
  }

  Device device;

 private:
  void* driver_ = dlopen("libcuda.so.1", RTLD_NOW);
  CUstream stream_ = nullptr;
};

using testing::ElementsAre;

TEST_F(CudaSharing, ExportsWithoutACopy) {
  const Tensor x = on_device(floats({1, 2, 3, 4})) * 2;
  const std::int64_t transfers = metrics().transfers;
  DLManagedTensor* exported = to_dlpack(x.narrow(0, 1, 3));
  EXPECT_EQ(metrics().transfers, transfers);
  EXPECT_EQ(exported->dl_tensor.device.device_type, kDLCUDA);
  EXPECT_THAT(read(exported->dl_tensor.data, 3), ElementsAre(4, 6, 8));
  x.add_(1);
  EXPECT_THAT(read(exported->dl_tensor.data, 3), ElementsAre(5, 7, 9));
  write(exported->dl_tensor.data, {0, 0});
  EXPECT_THAT(values(x), ElementsAre(3, 0, 0, 9));

  const Tensor back = from_dlpack(exported);
  EXPECT_EQ(back.device(), device);
  back.fill_(7);
  EXPECT_THAT(values(x), ElementsAre(3, 7, 7, 7));
}

TEST_F(CudaSharing, HasReadAndWrittenWhenAnOperatorReturns) {
  float* data = make({1, 2, 3, 4, 5, 6});
  int releases = 0;
  {
    const Tensor x =
        from_blob(data, {3}, {.strides = {2}, .release = [&] { ++releases; }, .device = device});
    const Tensor doubled = x * 2;
    const Tensor copy = clone(x);
    write(data, {0, 0, 0});
    EXPECT_THAT(values(doubled), ElementsAre(2, 6, 10));
    EXPECT_THAT(values(copy), ElementsAre(1, 3, 5));
    x.copy_(doubled);
    EXPECT_THAT(read(data, 6), ElementsAre(2, 0, 6, 4, 10, 6));
  }
  EXPECT_EQ(releases, 1);
}

TEST_F(CudaSharing, LetsAFunctionWriteItsArguments) {
  const auto body = [](const Tensor& x) {
    const Tensor before = clone(x);
    x.mul_(10);
    return before;
  };
  for (const Device& where : {device, Device()}) {
    const Function function = compile(body, {{f32, {Dim::up_to(4)}}}, {.device = where});
    float* data = make({1, 2, 3, 4});
    float* wide = make({1, 2, 3, 4, 5, 6, 7, 8});
    const Tensor x = from_blob(data, {4}, {.device = device});
    const Tensor first = function({x}).at(0);
    function({x.narrow(0, 1, 2)});
    EXPECT_THAT(read(data, 4), ElementsAre(10, 200, 300, 40));
    compile(body, {{f32, {2, 3}}},
            {.device = where})({from_blob(wide, {3, 2}, {.device = device}).view({2, 3})});
    EXPECT_THAT(read(wide, 8), ElementsAre(10, 20, 30, 40, 50, 60, 7, 8));
    EXPECT_THAT(values(first), ElementsAre(1, 2, 3, 4));
  }
}

TEST_F(CudaSharing, LeavesNoKernelBehindWhenACallFails) {
  float* data = make({1, 2, 3, 4});
  const Tensor x = from_blob(data, {4}, {.device = device});
  const auto body = [](const Tensor& t) {
    return cumsum(t * 2, 0).expand({std::int64_t{1} << 36U, 4}) + t;
  };
  const Function function = compile(body, {{f32, {4}}}, {.device = device});
  error_from(ErrorKind::memory, [&] { function({x}); });
  free(data);
  EXPECT_THAT(values(on_device(ones({1})) + 1), ElementsAre(2));
}

TEST_F(CudaSharing, RefusesMemoryThatIsNotTheGpus) {
  std::vector<float> on_host(4);
  for (float* data : {on_host.data(), make({1, 2, 3})}) {
    EXPECT_THAT(error_from(ErrorKind::device,
                           [&] { from_blob(data, {std::int64_t{1} << 38U}, {.device = device}); }),
                testing::HasSubstr("not all on this GPU"));
  }
  EXPECT_EQ(from_blob(static_cast<float*>(nullptr), {0}, {.device = device}).numel(), 0);
  EXPECT_THAT(
      error_from(
          ErrorKind::value,
          [&] { from_blob(static_cast<void*>(make({3})), {4}, boolean, {.device = device}); }),
      testing::HasSubstr("0 or 1"));
}

}  // namespace
}  // namespace lt::test
