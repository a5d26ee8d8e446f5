//! Nodes whose files follow the site, and whose limits follow the files.
