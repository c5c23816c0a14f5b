#include <lt/lt.h>

#include <iostream>

int main() try {
  // Operators record; nothing is computed until somebody needs elements.
  const lt::Tensor table = lt::arange(0, 12).reshape({3, 4});
  const auto parts = lt::split_with_sizes(table, {3, 1}, -1);  // Views of the table.
  parts[1].add_(100);                                          // The table sees the write.
  std::cout << "After adding 100 through a view of the last column:\n" << table << "\n\n";

  // One compile serves every number of rows up to the bound.
  const lt::Tensor weight = lt::arange(0.0, 12.0).reshape({3, 4}) / 10;
  const lt::Dim rows = lt::Dim::up_to(4096, "rows");
  const lt::Metrics before = lt::metrics();
  const lt::Function classify = lt::compile(
      [&](const lt::Tensor& x) { return lt::softmax(lt::relu(lt::linear(x, weight) - 1), -1); },
      {lt::Spec{lt::f32, {rows, 4}}});

  for (const int count : {1, 3}) {
    std::vector<float> features(4 * count);
    for (int i = 0; i < 4 * count; ++i) features[i] = static_cast<float>(i) / 8;
    const lt::Tensor x = lt::tensor(features, {count, 4});

    const std::int64_t launched = lt::metrics().kernel_launches;
    const lt::Tensor scores = classify({x}).front();
    std::cout << "Input " << x.shape() << " ran " << lt::metrics().kernel_launches - launched
              << " kernels:\n"
              << scores << "\n\n";
  }
  std::cout << "Compiles for both sizes: " << lt::metrics().compiles - before.compiles << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
