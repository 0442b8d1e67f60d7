// The tabs of the hit dialog, which any part of the page can add to.

const views = [];

/**
 * A view is {label, fits(hit), first, show(hit, {example, box, signal})}. `show` returns the figure's children, and
 * `signal` aborts when they go. A view that is `first` is listed before the others.
 */
export const addHitView = (view) => (view.first ? views.unshift(view) : views.push(view));

export const viewsOf = (hit) => views.filter((view) => view.fits?.(hit) ?? true);
