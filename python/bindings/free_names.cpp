#include "python/bindings/free_names.hpp"

namespace clary::bindings {
namespace {

struct NameScope {
    std::set<std::string> bound;
    std::set<std::string> read;

    void bind(const syntax::Node& target) {
        using syntax::Kind;
        if (target.kind == Kind::Name) bound.insert(target.text);
        if (target.kind != Kind::Tuple && target.kind != Kind::Starred) return;
        for (const syntax::Node& item : target.children) bind(item);
    }

    void read_chain(const syntax::Node& node) {
        const syntax::Node* root = &node;
        std::string attributes;
        for (; root->kind == syntax::Kind::Attribute; root = &(*root)[0])
            attributes.insert(0, "." + root->text);
        if (root->kind == syntax::Kind::Name) {
            read.insert(root->text + attributes);
        } else {
            visit(*root);
        }
    }

    /// Its targets are its own, but its first iterable is evaluated outside it.
    void visit_comprehension(const syntax::Node& node) {
        NameScope inner, targets;
        for (const syntax::Node& child : node.children) {
            if (child.kind == syntax::Kind::Clause) targets.bind(child[0]);
            inner.visit(child);
        }
        targets.read = std::move(inner.read);
        read.merge(targets.unbound());
        bound.merge(inner.bound);
        if (node[1].kind == syntax::Kind::Clause) visit(node[1][1]);
    }

    std::set<std::string> unbound() {
        std::erase_if(
            read, [&](const std::string& chain) { return bound.contains(chain.substr(0, chain.find('.'))); });
        return std::move(read);
    }

    void visit(const syntax::Node& node) {
        using syntax::Kind;
        switch (node.kind) {
            case Kind::Name:
            case Kind::Attribute: return read_chain(node);
            case Kind::FunctionDef: bound.insert(node.text); [[fallthrough]];
            case Kind::Lambda:
                read.merge(free_names(node));
                // All but the body is evaluated out here.
                for (const syntax::Node& child : node.children) {
                    if (&child != &node[1]) visit(child);
                }
                return;
            case Kind::Comprehension: return visit_comprehension(node);
            case Kind::Pattern:
                if (node.text == "as") bind(node[0]);
                break;
            case Kind::Assign:
                for (std::size_t i = 1; i < node.children.size(); ++i) bind(node[i]);
                break;
            case Kind::AugAssign:
            case Kind::AnnAssign:
            case Kind::For:
            case Kind::NamedExpr: bind(node[0]); break;
            default: break;
        }
        for (const syntax::Node& child : node.children) visit(child);
    }
};

}  // namespace

std::set<std::string> free_names(const syntax::Node& function) {
    NameScope scope;
    for (const syntax::Node& parameter : function[0].children) scope.bound.insert(parameter.text);
    scope.visit(function[1]);
    return scope.unbound();
}

}  // namespace clary::bindings
