"""One HTTP server for every client. Each surface is a thin translation onto the public interface."""
