"""Eight views of a face from one photo: made by `relief` or `hfgi3d`, or imported."""
