// The optimised Program as a Graphviz graph.
#pragma once
#include <constgrad/debug/explain.hpp>

namespace constgrad {
namespace detail {

/// A label's text, in which DOT finds no quote, escape or character entity.
inline std::string dot_text(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    if (letter == '&') {
      escaped += "&amp;";
    } else {
      escaped += static_cast<unsigned char>(letter) < 0x20 ? ' ' : letter;
    }
  }
  return escaped;
}

/// Shapes and checks are left out. Each use of a constant gets a copy of it, which keeps edges short.
template <class Delayed = void> class Drawing {
 public:
  Drawing(const Listing& listing, std::string prefix)
      : listing_(listing),
        program_(listing.program),
        formulas_(listing),
        prefix_(std::move(prefix)),
        shown_(program_.size) {
    for (int k = 0; k < program_.output_count; ++k) shown_[program_.outputs[k]] = true;
    for (int id = program_.size; id-- > 0;) {
      shown_[id] = shown_[id] || program_.role(id) == Role::report || program_.role(id) == Role::argument;
      for (int k = 0; shown_[id] && k < program_.nodes[id].arity; ++k)
        if (program_.role(program_.input(id, k)) != Role::shape_of) shown_[program_.input(id, k)] = true;
    }
  }

  std::string statements() const {
    std::string text;
    for (int id = 0; id < program_.size; ++id)
      if (shown_[id] && program_.role(id) != Role::literal) text += node(id) + bodies(id);
    for (int k = 0; k < program_.output_count; ++k) {
      const std::string result = prefix_ + "r" + std::to_string(k);
      text += "  " + result + " [label=\"result" + std::to_string(k) + "\", " + std::string(terminal) + "];\n";
      text += edge(program_.outputs[k], result, "", program_.nodes[program_.outputs[k]].in_gradient);
    }
    return text;
  }

  static constexpr std::string_view function_colours = R"(fillcolor="#dbeafe", color="#1d4ed8")",
                                    gradient_colours = R"(fillcolor="#ffedd5", color="#c2410c")",
                                    terminal = "shape=ellipse, fillcolor=white";

 private:
  std::string name(int id) const { return prefix_ + "n" + std::to_string(id); }

  std::string title(int id) const {
    const OpInfo& op = *program_.nodes[id].op;
    if (op.role == Role::argument || op.role == Role::extent) return formulas_.formula(id);
    if (op.role == Role::result) return "[" + std::to_string(program_.position(id)) + "]";
    if (op.role == Role::report) return "watch " + std::string(listing_.at(id).label);
    std::string text(op.name);
    for (int k = 0; k < op.attribute_count && op.role != Role::cast; ++k)
      text += (k == 0 ? "<" : ", ") + std::to_string(op.attributes[k]) + (k + 1 == op.attribute_count ? ">" : "");
    return text;
  }

  std::string node(int id) const {
    const Node& node = program_.nodes[id];
    const auto style = node.op->role == Role::argument ? terminal
                       : node.in_gradient              ? gradient_colours
                                                       : function_colours;
    const std::string type = node.dtype == dtype_of<NoValue> ? "" : "\\n" + dot_text(formulas_.type(id));
    std::string text =
        "  " + name(id) + " [label=\"" + dot_text(title(id)) + type + "\", " + std::string(style) + "];\n";
    int operands = 0;
    for (int k = 0; k < node.arity; ++k) operands += program_.role(program_.input(id, k)) == Role::shape_of ? 0 : 1;
    for (int k = 0; k < node.arity; ++k)
      if (program_.role(program_.input(id, k)) != Role::shape_of)
        text += edge(program_.input(id, k), name(id), operands > 1 && !node.op->commutes ? std::to_string(k) : "",
                     node.in_gradient);
    return text;
  }

  std::string edge(int from, const std::string& to, const std::string& label, bool in_gradient) const {
    std::string tail = name(from), text;
    if (program_.role(from) == Role::literal) {
      tail += "_" + to + "_" + label;
      text = "  " + tail + " [label=\"" + formulas_.formula(from) +
             "\", shape=plaintext, style=\"\", width=0, height=0];\n";
    }
    return text + "  " + tail + " -> " + to + " [label=\"" + (label.empty() ? "" : " " + label) + "\", color=\"" +
           (in_gradient ? "#c2410c" : "#1d4ed8") + "\"];\n";
  }

  std::string bodies(int id) const {
    std::string text;
    for (std::size_t k = 0; k < listing_.at(id).bodies.size(); ++k) {
      const std::string prefix = name(id) + "b" + std::to_string(k);
      text += "  subgraph cluster_" + prefix + " {\n  label=\"" + formulas_.body_name(id, k) + "\";\n" +
              Drawing(listing_.at(id).bodies[k], prefix).statements() + "  }\n  " + prefix + "r0 -> " + name(id) +
              " [style=dashed, ltail=cluster_" + prefix + "];\n";
    }
    return text;
  }

  const Listing& listing_;
  Program program_;
  Explanation<Delayed> formulas_;
  std::string prefix_;
  List<bool> shown_;
};

}  // namespace detail

/// The optimised program of g on such arguments, in Graphviz's DOT. The function is blue, and its gradient orange.
template <Transformable G, class... Args> std::string to_dot(const G& /*g*/, const Args&... /*arguments*/) {
  const detail::Listing listing =
      detail::listing_of<detail::AsRun, detail::WithMergedWhiles<detail::FinalProgram<G, Args...>>>();
  return "digraph constgrad {\n"
         "  graph [compound=true, fontname=Helvetica];\n"
         "  node [shape=box, style=\"filled,rounded\", fontname=Helvetica, fontsize=11];\n"
         "  edge [fontname=Helvetica, fontsize=9];\n" +
         detail::Drawing<detail::Repeat<void, G>>(listing, "").statements() + "}\n";
}

}  // namespace constgrad
