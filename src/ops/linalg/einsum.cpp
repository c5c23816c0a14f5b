#include <lt/lt.h>

#include <algorithm>
#include <map>
#include <string>

#include "ops/arguments.h"

namespace lt {

using ops::fail;

namespace {

/// A letter, or for the dimensions of an ellipsis a negative number that counts from its end.
using Labels = std::vector<int>;

bool has(const Labels& labels, int label) { return std::ranges::count(labels, label) != 0; }

/// A tensor with a different label on each dimension.
struct Factor {
  Tensor tensor;
  Labels labels;
};

/// `hidden` gets the number of letters, and gives that of the ellipsis's dimensions.
template <class Hidden>
Labels parse(std::string_view term, const Hidden& hidden) {
  const std::size_t dots = term.find("...");
  Labels labels;
  for (std::size_t i = 0; i < term.size(); ++i) {
    if (i == dots) {
      for (auto back = hidden(std::ssize(term) - 3); back > 0; --back)
        labels.push_back(static_cast<int>(-back));
      i += 2;
    } else if ((term[i] >= 'a' && term[i] <= 'z') || (term[i] >= 'A' && term[i] <= 'Z')) {
      labels.push_back(term[i]);
    } else {
      fail(ErrorKind::argument,
           "a term may have only letters and one ellipsis, but got \"" + std::string(term) + "\"");
    }
  }
  return labels;
}

/// A label that occurs twice takes the diagonal.
Factor make_factor(const Tensor& tensor, std::string_view term) {
  const Labels labels = parse(term, [&](std::int64_t letters) { return tensor.rank() - letters; });
  if (std::ssize(labels) != tensor.rank())
    fail(ErrorKind::shape,
         "the term \"" + std::string(term) + "\" does not fit " + ops::describe(tensor));
  const ops::View& view = ops::View::of(tensor);
  ir::Layout layout{{}, {}, view.layout.offset};
  Labels distinct;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const auto at = std::ranges::find(distinct, labels[i]) - distinct.begin();
    if (at == std::ssize(distinct)) {
      distinct.push_back(labels[i]);
      layout.sizes.push_back(view.layout.sizes[i]);
      layout.strides.emplace_back(0);
    }
    ops::require({ops::Relation::equal, layout.sizes[at], view.layout.sizes[i],
                  "a repeated letter must stand for one size"});
    layout.strides[at] = layout.strides[at] + view.layout.strides[i];
  }
  return {view.with(std::move(layout)).to(arithmetic_type(view.dtype)), distinct};
}

template <class Test>
Labels those(const Labels& labels, const Test& test) {
  Labels kept;
  std::ranges::copy_if(labels, std::back_inserter(kept), test);
  return kept;
}

Labels joined(Labels a, const Labels& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

class Contraction {
 public:
  void note_sizes(const Factor& factor) {
    for (std::size_t i = 0; i < factor.labels.size(); ++i) {
      Dim& size = sizes_.try_emplace(factor.labels[i], 1).first->second;
      size = ops::broadcast_shape(Shape{size}, Shape{factor.tensor.dim(i)})[0];
    }
  }

  /// The factor with these labels in this order, summed over its others.
  Tensor arranged(const Factor& factor, const Labels& wanted) const {
    const Labels order =
        joined(wanted, those(factor.labels, [&](int label) { return !has(wanted, label); }));
    Dims axes;
    Dims summed;
    for (const int label : order) {
      if (axes.size() >= wanted.size()) summed.emplace_back(axes.size());
      axes.emplace_back(std::ranges::find(factor.labels, label) - factor.labels.begin());
    }
    const Tensor ordered = factor.tensor.permute(axes).expand(shape(order));
    return summed.empty() ? ordered : sum(ordered, summed).to(ordered.dtype());
  }

  /// Sums over the shared labels that nothing later needs. That is one batched matmul, unless no
  /// element takes part in several sums, or there is nothing to sum.
  Factor product(const Factor& a, const Factor& b, const Labels& needed) const {
    const Labels batch =
        those(a.labels, [&](int label) { return has(b.labels, label) && has(needed, label); });
    const Labels inner =
        those(a.labels, [&](int label) { return has(b.labels, label) && !has(needed, label); });
    const Labels rows =
        those(a.labels, [&](int label) { return !has(b.labels, label) && has(needed, label); });
    const Labels columns =
        those(b.labels, [&](int label) { return !has(a.labels, label) && has(needed, label); });
    const Labels labels = joined(joined(batch, rows), columns);
    if (inner.empty() || (rows.empty() && columns.empty())) {
      // These fuse, and read the factors through their own strides.
      const Labels all = joined(labels, inner);
      return {arranged({spread(a, all) * spread(b, all), all}, labels), labels};
    }
    const auto matrices = [&](const Factor& factor, const Labels& first, const Labels& second) {
      return arranged(factor, joined(joined(batch, first), second))
          .reshape({count(batch), count(first), count(second)});
    };
    const Tensor left = matrices(a, rows, inner);
    const Tensor right = matrices(b, inner, columns);
    return {matmul(left, right).reshape(shape(labels)), labels};
  }

 private:
  /// As `arranged`, with a size of 1 for each label that the factor lacks.
  Tensor spread(const Factor& factor, const Labels& wanted) const {
    const auto is_own = [&](int label) { return has(factor.labels, label); };
    Tensor result = arranged(factor, those(wanted, is_own));
    for (std::int64_t axis = 0; axis < std::ssize(wanted); ++axis) {
      if (!is_own(wanted[axis])) result = result.unsqueeze(axis);
    }
    return result;
  }

  Shape shape(const Labels& labels) const {
    Shape result;
    for (const int label : labels) result.push_back(sizes_.at(label));
    return result;
  }
  Dim count(const Labels& labels) const { return ir::product(shape(labels)); }

  std::map<int, Dim> sizes_;
};

/// After the arrow, or else the ellipsis and the letters that occur once, in the alphabet's order.
Labels output_labels(const std::string& text, const std::vector<Factor>& factors) {
  Labels all;
  for (const Factor& factor : factors) all = joined(all, factor.labels);
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  const std::size_t arrow = text.find("->");
  if (arrow == std::string::npos)
    return those(all, [&](int label) { return label < 0 || std::ranges::count(text, label) == 1; });
  Labels labels = parse(std::string_view(text).substr(arrow + 2), [&](std::int64_t /*letters*/) {
    return std::ranges::count_if(all, [](int label) { return label < 0; });
  });
  for (const int label : labels) {
    if (has(all, label) && std::ranges::count(labels, label) == 1) continue;
    fail(ErrorKind::argument,
         "each letter of the result must occur once there, and in some term, but got \"" + text +
             "\"");
  }
  return labels;
}

}  // namespace

Tensor einsum(const std::vector<Tensor>& tensors, std::string_view equation, Location where) {
  const ops::OpScope scope("einsum", tensors, where);
  std::string text(equation);
  std::erase(text, ' ');
  std::string_view terms = std::string_view(text).substr(0, text.find("->"));
  if (std::ranges::count(terms, ',') + 1 != std::ssize(tensors)) {
    fail(ErrorKind::argument, "there must be a term for each tensor, but got \"" + text +
                                  "\" for " + std::to_string(tensors.size()));
  }
  std::vector<Factor> factors;
  Contraction contraction;
  for (const Tensor& tensor : tensors) {
    ops::require_same_type(tensors.front(), tensor);
    const std::size_t comma = terms.find(',');
    contraction.note_sizes(factors.emplace_back(make_factor(tensor, terms.substr(0, comma))));
    terms.remove_prefix(comma + 1);
  }
  const Labels output = output_labels(text, factors);
  Factor result = factors.front();
  for (std::size_t i = 1; i < factors.size(); ++i) {
    Labels needed = output;
    for (std::size_t later = i + 1; later < factors.size(); ++later)
      needed = joined(needed, factors[later].labels);
    result = contraction.product(result, factors[i], needed);
  }
  return contraction.arranged(result, output).to(tensors.front().dtype()).clone();
}

}  // namespace lt
