// Failures to fetch something from the server.

// The server did not answer, or no longer has an array that its reply names. Asking again helps.
export class FetchError extends Error {}

// A browser never asks twice for a module that it failed to fetch, so only a reload helps.
export class ModuleFetchError extends FetchError {}
