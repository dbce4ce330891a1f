"""The app: a bar shared by all pages, and one module for each page.

Answering a request:  request, screen, context, blocks, pages/
Around every page:    bar, media_bar, sharing, downloads; experiments for those with parts
What is kept:         server, stores, jobs, media, uploads, arrivals
Who may do what:      access, guard, password, caps, offer, ownership
Ways in:              launch (with assets and hosting), api, linked
"""
