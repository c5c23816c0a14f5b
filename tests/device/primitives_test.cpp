// What a driver with `takes_primitive` is offered: attributes, several results, epilogues,
// constants and half types. The mock's table gets the functions below, which compute on the host.

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "device/drivers.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

/// What the driver has seen of the last primitive that it compiled.
struct Compiled {
  int kind = LT_NONE;
  std::vector<int> operand_types;
  std::map<std::string, std::int64_t> attributes;
  std::vector<bool> needed_outputs;
  bool has_epilogue = false;
  std::uint32_t constant_operands = 0;
};

/// One launch, as the host's kernels see it.
struct HostLaunch {
  std::int64_t number(lt_number n) const {
    return n.argument == LT_NONE ? n.value : launch->arguments[n.argument];
  }
  template <class T>
  T read(int buffer, std::int64_t position) const {
    T value{};
    lt_message why;
    sample->download(device, &value, launch->buffers[buffer], position * sizeof value, sizeof value,
                     &why);
    return value;
  }
  void write(int buffer, const std::vector<float>& values) const {
    lt_message why;
    if (buffer != LT_NONE)
      sample->upload(device, launch->buffers[buffer], values.data(), values.size() * 4, &why);
  }

  const lt_driver* sample;
  lt_device* device;
  const lt_launch* launch;
};

/// The last two dimensions of an operand of `f32` or `bf16`.
struct Matrix {
  explicit Matrix(const lt_operand& x)
      : buffer(x.buffer),
        type(x.type),
        rows(x.sizes[x.rank - 2]),
        columns(x.sizes[x.rank - 1]),
        row_stride(x.strides[x.rank - 2]),
        column_stride(x.strides[x.rank - 1]),
        offset(x.offset) {}

  float at(const HostLaunch& host, std::int64_t i, std::int64_t j) const {
    const std::int64_t position =
        host.number(offset) + (i * host.number(row_stride)) + (j * host.number(column_stride));
    if (type == LT_F32) return host.read<float>(buffer, position);
    return std::bit_cast<float>(std::uint32_t{host.read<std::uint16_t>(buffer, position)} << 16U);
  }

  int buffer, type;
  lt_number rows, columns, row_stride, column_stride, offset;
};

using HostKernel = std::function<void(const HostLaunch&)>;

/// Stores `element(host, i, j)` for each row of `left` and each column of `right`.
template <class Element>
HostKernel filling(int result, const Matrix& left, const Matrix& right, Element element) {
  return [=](const HostLaunch& host) {
    std::vector<float> values;
    for (std::int64_t i = 0; i < host.number(left.rows); ++i) {
      for (std::int64_t j = 0; j < host.number(right.columns); ++j)
        values.push_back(element(host, i, j));
    }
    host.write(result, values);
  };
}

HostKernel host_kernel(const lt_primitive& primitive) {
  const Matrix x(primitive.operands[0]);
  if (primitive.kind == LT_EIGH) {
    return [x, values = primitive.outputs[0].buffer,
            vectors = primitive.outputs[1].buffer](const HostLaunch& host) {
      host.write(values, {x.at(host, 0, 0)});
      host.write(vectors, {1});
    };
  }
  if (primitive.kind == LT_RMS_NORM) {
    const lt_number eps = primitive.attributes[0].values[0];
    return filling(primitive.result, x, x, [=](const HostLaunch& host, auto i, auto j) {
      const auto count = static_cast<float>(host.number(x.columns));
      auto mean = std::bit_cast<float>(static_cast<std::uint32_t>(host.number(eps)));
      for (std::int64_t k = 0; k < host.number(x.columns); ++k)
        mean += x.at(host, i, k) * x.at(host, i, k) / count;
      return x.at(host, i, j) / std::sqrt(mean);
    });
  }
  const Matrix w(primitive.operands[1]);
  return filling(primitive.result, x, w, [=](const HostLaunch& host, auto i, auto j) {
    float total = 0;
    for (std::int64_t k = 0; k < host.number(x.columns); ++k)
      total += x.at(host, i, k) * w.at(host, k, j);
    return total;
  });
}

class DriverPrimitives : public testing::Test {
 protected:
  DriverPrimitives() {
    sample = mock_->table;
    takes_extras = true;
    last = {};
    lt_driver& table = mock_->table;
    table.struct_size = LT_STRUCT_SIZE(lt_driver, takes_primitive);
    table.open = open;
    table.takes_primitive = takes_primitive;
    table.compile_primitive = compile_primitive;
    table.launch = launch;
    table.discard = discard;
    device_ = mock_.load();
  }

  const Device& device() const { return device_; }

  static inline Compiled last;
  static inline bool takes_extras;  ///< Epilogues and half types.

 private:
  struct Kernel {
    HostKernel primitive;
    lt_kernel* epilogue = nullptr;
  };

  static lt_result open(int index, lt_device** device, lt_abilities* abilities, lt_message* why) {
    const lt_result result = sample.open(index, device, abilities, why);
    abilities->types |= takes_extras ? 1U << LT_BF16 : 0U;
    return result;
  }

  static bool takes_primitive(lt_device* /*device*/, const lt_primitive* primitive,
                              lt_message* why_not) {
    if (primitive->epilogue != nullptr && !takes_extras) return false;
    if (primitive->kind != LT_EIGH)
      return primitive->kind == LT_MATMUL || primitive->kind == LT_RMS_NORM;
    std::ranges::copy("its matrices have one row", std::begin(why_not->text));
    return primitive->operands[0].sizes[0].value == 1;
  }

  static lt_result compile_primitive(lt_device* device, const lt_primitive* primitive,
                                     lt_kernel** kernel, lt_message* why) {
    last = {
        primitive->kind, {}, {}, {}, primitive->epilogue != nullptr, primitive->constant_operands};
    for (const lt_operand& x : std::span(primitive->operands, primitive->operand_count))
      last.operand_types.push_back(x.type);
    for (const lt_attribute& a : std::span(primitive->attributes, primitive->attribute_count))
      last.attributes[a.name] = a.values[0].value;
    for (const lt_output& output : std::span(primitive->outputs, primitive->output_count))
      last.needed_outputs.push_back(output.buffer != LT_NONE);

    auto own = std::make_unique<Kernel>(Kernel{host_kernel(*primitive)});
    if (primitive->epilogue != nullptr &&
        sample.compile_loop(device, primitive->epilogue, &own->epilogue, why) != LT_OK)
      return LT_FAILED;
    *kernel = reinterpret_cast<lt_kernel*>(own.get());
    kernels()[*kernel] = std::move(own);
    return LT_OK;
  }

  static lt_result launch(lt_device* device, lt_kernel* kernel, const lt_launch* launch,
                          lt_message* why) {
    if (const auto own = kernels().find(kernel); own != kernels().end()) {
      own->second->primitive({&sample, device, launch});
      kernel = own->second->epilogue;
    }
    return kernel != nullptr ? sample.launch(device, kernel, launch, why) : LT_OK;
  }

  static void discard(lt_device* device, lt_kernel* kernel) {
    auto own = kernels().extract(kernel);
    if (own) kernel = own.mapped()->epilogue;
    if (kernel != nullptr) sample.discard(device, kernel);
  }

  /// Never destroyed, since the plan cache may discard kernels while the process ends.
  static std::map<lt_kernel*, std::unique_ptr<Kernel>>& kernels() {
    static auto* const all = new std::map<lt_kernel*, std::unique_ptr<Kernel>>;
    return *all;
  }

  static inline lt_driver sample;
  Mock mock_;
  Device device_;
};

TEST_F(DriverPrimitives, AreOfferedAnEpilogueAndConstantHalfWeights) {
  Random random(1);
  const Tensor w = random_tensor(random, {5, 4}, bf16);
  const Tensor bias = random_tensor(random, {5});
  const Tensor x = on(device(), random_tensor(random, {3, 4}));
  const auto layer = [&](const Tensor& a) { return relu(linear(a, w.to(f32), bias)); };
  const Function function = compile(layer, {{f32, {Dim::any(), 4}}}, {.device = device()});
  EXPECT_TRUE(last.has_epilogue);
  EXPECT_THAT(last.operand_types, ElementsAre(LT_F32, LT_BF16));
  EXPECT_EQ(last.constant_operands, 0b10U);

  Tensor y;
  EXPECT_EQ(counted(&Metrics::kernel_launches, [&] { y = function({x}).at(0); }), 1);
  EXPECT_TRUE(matches(y.to(Device()), layer(x.to(Device())), 1e-6));
}

TEST_F(DriverPrimitives, RunWithoutAnEpilogueThatIsDeclined) {
  takes_extras = false;
  const Tensor x = on(device(), floats({1, -2, 3, 4}).view({2, 2}));
  const Tensor y = relu(matmul(x, x));
  EXPECT_EQ(counted(&Metrics::kernel_launches, [&] { eval(y); }), 2);
  EXPECT_FALSE(last.has_epilogue);
  EXPECT_THAT(values(y), ElementsAre(0, 0, 15, 10));
}

TEST_F(DriverPrimitives, IncludeCompositesWithTheirAttributes) {
  const Tensor x = floats({1, 2, 3, 4, 5, 6}).view({2, 3});
  const auto norm = [](const Tensor& a) { return rms_norm(a, {3}, {}, 0.5); };
  const Function function = compile(norm, {{f32, {2, 3}}}, {.device = device()});
  EXPECT_EQ(last.kind, LT_RMS_NORM);
  EXPECT_THAT(last.attributes, ElementsAre(Pair("eps", std::bit_cast<std::uint32_t>(0.5F)),
                                           Pair("has_bias", 0), Pair("has_weight", 0)));
  EXPECT_TRUE(matches(function({x}).at(0).to(Device()), norm(x), 1e-6));
  // In lazy code the number comes with the launch.
  last = {};
  EXPECT_TRUE(matches(norm(on(device(), x)).to(Device()), norm(x), 1e-6));
  EXPECT_EQ(last.kind, LT_RMS_NORM);

  last = {};
  EXPECT_TRUE(matches(softmax(on(device(), x), 1).to(Device()), softmax(x, 1), 1e-6));
  EXPECT_EQ(last.kind, LT_NONE) << "a composite that is declined becomes loops";
}

TEST_F(DriverPrimitives, MayHaveSeveralResultsAndBeDeclinedForTheirSizes) {
  const auto values_only = [](const Tensor& a) { return linalg::eigvalsh(a); };
  const auto both = [](const Tensor& a) {
    const auto [values, vectors] = linalg::eigh(a);
    return std::vector{values, vectors};
  };
  const Tensor x = floats({7}).view({1, 1});
  const CompileOptions strictly{.device = device(), .strict = true};
  const std::vector<Tensor> got = compile(both, {{f32, {1, 1}}}, strictly)({x});
  EXPECT_THAT(last.needed_outputs, ElementsAre(true, true));
  EXPECT_THAT(values(got.at(0)), ElementsAre(7));
  EXPECT_THAT(values(got.at(1)), ElementsAre(1));
  EXPECT_THAT(values(compile(values_only, {{f32, {1, 1}}}, strictly)({x}).at(0)), ElementsAre(7));
  EXPECT_THAT(last.needed_outputs, ElementsAre(true, false));

  EXPECT_THAT(to_string(examine(both, {{f32, {2, 2}}}, device())),
              testing::HasSubstr("its matrices have one row"));
}

TEST(HalfWeights, AreWidenedOnceForADriverThatCannotReadThem) {
  Random random(2);
  const Tensor w = random_tensor(random, {6, 4}, f16);
  const Tensor x = on(sample_device(), random_tensor(random, {3, 4}));
  const auto layer = [&](const Tensor& a) { return linear(a, w.to(f32)); };
  EXPECT_THAT(examine(layer, {{f32, {3, 4}}}, sample_device()).fallbacks, IsEmpty());
  const Function function = compile(layer, {{f32, {3, 4}}}, {.device = sample_device()});
  Tensor y;
  EXPECT_EQ(counted(&Metrics::kernel_launches, [&] { y = function({x}).at(0); }), 1);
  EXPECT_TRUE(matches(y.to(Device()), layer(x.to(Device())), 1e-6));
}

}  // namespace
}  // namespace lt::test
