package site

var pullRoutes = []route{}
