#pragma once

#include "ci_driver/store/garbage.hpp"

// Reads from a remote what `find_garbage` decides from. Files whose names are not in the store's
// format are left out.
namespace ci_driver::store {

/// The sorted folders of the remote's scopes.
[[nodiscard]] Strings list_scope_folders(const Remote& remote);

/// Lists a scope's files, and leaves its entries unread.
[[nodiscard]] ScopeContents list_scope(const Remote& remote, const std::string& folder);

/// Reads the entry's file. It stays unread if it has gone.
void read_listed_entry(const Remote& remote, ListedEntry& entry);

/// The keys of the passes in these scopes.
[[nodiscard]] std::set<std::string> list_passes(const Remote& remote, const Strings& folders);

}  // namespace ci_driver::store
