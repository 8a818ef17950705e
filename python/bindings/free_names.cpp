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
    std::erase_if(scope.read, [&](const std::string& chain) {
        return scope.bound.contains(chain.substr(0, chain.find('.')));
    });
    return std::move(scope.read);
}

}  // namespace clary::bindings
