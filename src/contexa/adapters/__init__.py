"""One entry point for each agent framework, and a summarizer. Each needs its extra."""
